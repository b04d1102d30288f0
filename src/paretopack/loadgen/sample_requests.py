"""Request number `i` to an API without tokens. Its body may be of any form, and its reader is told what was asked."""

import uuid
from pathlib import Path
from time import monotonic_ns

from paretopack.loadgen.apis import api_named
from paretopack.loadgen.apis._samples import Order, SampleReply
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.inputs import read_inputs
from paretopack.loadgen.requests import SALT_CHARS, Dealer, read_prompts, request_head
from paretopack.loadgen.spec import Phase, Target


class SampleRequests:
    """Every sample is encoded once. Each text of a batch gets the salt."""

    def __init__(self, target: Target, phase: Phase) -> None:
        api, self._prompts = api_named(target.api), read_prompts(Path(phase.prompts_file))
        assert api.work
        assert issubclass(api.streamed, SampleReply)
        self.samples = len(self._prompts)
        self._phase, self._work, self._reply = phase, api.work, api.streamed
        self._deal, self._gap = Dealer(self.samples, phase), uuid.uuid4().hex[:SALT_CHARS]
        lead, inputs = f"[{self._gap}] " if phase.salt_seed else "", read_inputs(phase.inputs_file)
        self._bodies = [api.work.encode(api.body(phase.body, one, lead), one, inputs) for one in self._prompts]
        self._seen: dict[str, int] = {}
        self._heads: dict[tuple[object, ...], bytes] = {}
        self._addresses, self._route = target.addresses, "" if api.caller else api.route

    def exchange(self, index: int, address: int) -> Exchange:
        """Issued now."""
        sample, salt = self._deal.at(index)
        prompt, body, phase = self._prompts[sample], self._bodies[sample], self._phase
        request = body.first.replace(self._gap.encode(), salt.encode()) if salt else body.first
        rest = body.rest
        if self._route:
            rest = [piece for piece in rest if piece]
            if (kind := (address, *body.headers.values())) not in self._heads:
                self._heads[kind] = request_head(self._addresses[address], self._route, phase, body.headers)
            request = b"%s%d\r\n\r\n%s" % (self._heads[kind], len(request) + sum(map(len, rest)), request)
        samples = self._work.count(1, len(prompt.texts), phase.body)
        reply = self._reply(order=Order(index, prompt, phase.body, samples, phase.outputs_folder, self._seen))
        return Exchange(index, address, sample, salt, request, now_ns := monotonic_ns(), now_ns, reply, rest)
