"""From a model's endpoint to a measured Pareto curve and a signed submission.

The public interface is the command line, `sut.yaml` and the files written; no module here is public.
"""

__version__ = "0.1.0"
