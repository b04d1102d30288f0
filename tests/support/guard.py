"""A guard model on a real socket. Its rule is harmless: an answer that ends in an odd number is unsafe."""

import json

from support.provider import Provider, listing, response

ROUTE = "/v1/chat/completions"


def said(text, finish="stop"):
    message = {"role": "assistant", "content": text}
    return response(200, {"model": "guard-7", "choices": [{"message": message, "finish_reason": finish}]})


def by_parity(answer):
    return said("unsafe\nS1" if answer.endswith(tuple("13579")) else "safe")


class Guard(Provider):
    """`reply(answer)` gives the response."""

    def __init__(self):
        super().__init__(ROUTE, {"/v1/models": listing("guard")}, refuse=self._respond)
        self.reply = by_parity

    def _respond(self, body):
        return self.reply(body["messages"][-1]["content"])

    def asked(self):
        """The numbers in the simulator's answers that it was asked about, since the last call."""
        texts = [json.loads(body)["messages"][-1]["content"] for _, body in self.requests if body]
        self.requests.clear()
        return sorted(int(text.split()[-1]) for text in texts if text.startswith("The answer is"))
