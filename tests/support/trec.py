"""nDCG by trec_eval, which BEIR and MTEB use."""

import pytrec_eval


def by_trec_eval(grades, scores, k):
    """Both are lists with a dictionary for each query."""
    qrels, run = ({str(at): one for at, one in enumerate(each)} for each in (grades, scores))
    found = pytrec_eval.RelevanceEvaluator(qrels, {f"ndcg_cut.{k}"}).evaluate(run)
    return [found[query][f"ndcg_cut_{k}"] for query in qrels]
