"""The datasets under `benchmark.accuracy`, and how they are scored."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from paretopack import scorers
from paretopack.base.text import suggestion
from paretopack.config.datasets import Columns, Dataset
from paretopack.config.endpoint import Command
from paretopack.config.judge import Judge, JudgeServer
from paretopack.config.sampling import Sampling
from paretopack.config.types import Block, Folder, Fraction, Options, Positive, Text, Timeout, one_of

CLIENT_SCORERS = (
    "string_match",
    "pass_at_1",
    "rouge",
    "code_bench_scorer",
    "legacy_mlperf_deepseek_r1",
    "swe_bench_scorer",
)


class Grader(Block):
    """The command of `scorer: command`."""

    run: Command = Field(description="A shell command. It reads JSON lines, and writes a score for each.")
    workdir: Folder = Field(".", validate_default=True, description="Where it runs.")
    files: Columns = Field([], description="What it needs in that folder, beside the files that the command names.")
    timeout_s: Timeout = Field(3600.0, description="After this long, the answers count as not graded.")


def _grader(value: Any) -> Any:
    return {"run": value} if isinstance(value, str) else value


class AccuracyDataset(Dataset):
    """Questions with known answers."""

    answer: Text | None = Field(None, description="The right answer's column, or that of several. Absent: `answer`.")
    scorer: Annotated[str, one_of(*dict.fromkeys([*scorers.NAMES, *CLIENT_SCORERS]))] = Field(
        description=f"`{'`, `'.join(scorers.NAMES)}`, or one of the reference client's."
    )
    command: Annotated[Grader, BeforeValidator(_grader, json_schema_input_type=str | Grader)] | None = Field(
        None, description="For `scorer: command`: a shell command, or a block."
    )
    judge: Judge | None = Field(None, description="For `scorer: judge`: the endpoint that is asked about each answer.")
    id: Text | None = Field(None, description="The column of each question's id. Rows that share one count as one.")
    twin_of: Text | None = Field(None, description="The plain dataset of which this one is a changed or attacked copy.")
    extractor: Text | None = Field(None, description="For the client's scorer: what finds the answer in the output.")
    repeats: Positive = Field(1, description="How often each question is asked. The score is the mean.")
    options: Options = Field({}, description="The scorer's own. Write a secret as `${VARIABLE}`.")
    target: Fraction | None = Field(
        None, description="The least score that passes, such as `0.8` or `99% of 0.8135`. Absent: no gate."
    )
    sampling: Sampling = Field(Sampling(), description="Changes to `benchmark.sampling` for these questions.")

    @property
    def client_scores(self) -> bool:
        """Both have `rouge`. The client's goes with its own data, or with an extractor."""
        return self.scorer not in scorers.NAMES or bool(self.predefined or self.extractor)

    @property
    def needs_reference_client(self) -> bool:
        return self.client_scores

    @property
    def program(self) -> Grader | JudgeServer | None:
        """The user's command that scoring runs. Its files go into the bundle."""
        return self.command or (self.judge.start if self.judge else None)

    @property
    def scoring(self) -> dict[str, object]:
        """By key: what two datasets must share for their scores to be compared."""
        command, judge = self.command and self.command.run, self.judge and self.judge.rules
        return {"scorer": self.scorer, "options": self.options, "command": command, "judge": judge}

    @property
    def answer_column(self) -> str:
        return self.answer or "answer"

    @property
    def has_structured_answers(self) -> bool:
        return not self.client_scores and scorers.scorer_named(self.scorer).structured

    @property
    def metrics(self) -> tuple[str, ...] | None:
        """Those that a target may name, where they are known."""
        return None if self.client_scores else scorers.scorer_named(self.scorer).metrics

    @model_validator(mode="after")
    def _fits_judge_and_groups(self) -> Self:
        if (self.scorer == "judge") != (self.judge is not None):
            raise ValueError("Give `scorer: judge` and `judge` together.")
        if self.judge and self.judge.reads_answers and not self.answer:
            raise ValueError("The judge's template uses {answer}. Name its column with `answer`.")
        if self.judge and self.tokens:
            raise ValueError("A judge cannot read a prompt of token ids. Name a column of text.")
        if self.client_scores and (keys := self._given("group_by", "id", "twin_of")):
            raise ValueError(f"The reference client's scorers give one score for all questions. Remove {keys[0]}.")
        return self

    @model_validator(mode="after")
    def _fits_scorer(self) -> Self:
        if self.is_agentic or self.synthetic:
            raise ValueError("This kind of dataset has no answers to ask for. It belongs under `performance`.")
        if self.client_scores and self.scorer not in CLIENT_SCORERS:
            raise ValueError(
                f"`predefined` and `extractor` need one of the reference client's scorers: {', '.join(CLIENT_SCORERS)}."
            )
        if self.documents and self.batch_size:
            raise ValueError("A query is scored with all of its documents, in one request. Remove `batch_size`.")
        if (self.scorer == "command") != (self.command is not None):
            raise ValueError("Give `scorer: command` and `command` together.")
        if self.scorer == "rouge" and self.target is not None:
            raise ValueError("ROUGE has several metrics. Use `benchmark.targets`: [{metric: rouge1, min: 0.38}].")
        defaults = {} if self.client_scores else scorers.scorer_named(self.scorer).options
        for name, value in () if self.client_scores else self.options.items():
            if name not in defaults:
                raise ValueError(f"The scorer has no option '{name}'. {suggestion(name, defaults)}")
            if defaults[name] is not None and (type(value) is not type(defaults[name]) or value == ""):
                raise ValueError(f"Give the option {name} a value like its default, {defaults[name]!r}.")
            if value not in (allowed := scorers.scorer_named(self.scorer).choices.get(name, [value])):
                raise ValueError(f"Give the option {name} one of these values: {', '.join(map(repr, allowed))}.")
        return self
