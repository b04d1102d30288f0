"""The rate limits, prices and budget of one invocation, and the account that its jobs share."""

from pathlib import Path

from paretopack.config.sut import Sut
from paretopack.loadgen.terms.model import Caps, Limits, Terms
from paretopack.plan.model import Plan


def invocation_folder(plan: Plan) -> Path:
    return Path(plan.config.output, "work", "invocations", plan.invocation)


def limits_of(config: Sut) -> Limits:
    return Limits(**dict(config.rate_limit))


def terms_of(plan: Plan) -> Terms:
    config, account = plan.config, invocation_folder(plan) / "account.json"
    return Terms(str(account), limits_of(config), Caps(**dict(config.budget)), config.prices)
