api: completions
tokenizer: openai/gpt-oss-120b
sampling: {max_tokens: 10240, temperature: 1.0, top_p: 1.0, top_k: 0, skip_special_tokens: false}
also_official: {skip_special_tokens: true}  # as in the published runs. The client's examples have false
published_md5:
  tokenizer: [50732becd3190df1ba056e6b050345eb]  # gpt-oss-model.md5
  mlperf_gpt_oss_performance: [e4cd6cef6dd975f3e50c85b3279b358b]  # gpt-oss-data.md5
performance:
  name: mlperf_gpt_oss_performance
  tokens: input_tokens
  samples: 6396
  link: https://inference.mlcommons-storage.org/index.html#gpt-oss-benchmark
  obtain: >-
    Download the GPT-OSS benchmark's dataset from https://inference.mlcommons-storage.org, or ask MLCommons'
    LLM task force for it. The file is perf/perf_eval_ref.parquet, with the MD5 e4cd6cef6dd975f3e50c85b3279b358b.
accuracy:
  - name: aime25
    predefined: aime25::gptoss
    samples: 30
    link: https://huggingface.co/datasets/opencompass/AIME2025
    scorer: pass_at_1
    extractor: boxed_math_extractor
    repeats: 8
    sampling: {max_tokens: 32768}
  - name: gpqa
    predefined: gpqa::gptoss
    samples: 198
    link: https://huggingface.co/datasets/Idavidrein/gpqa
    gated: true
    obtain: GPQA is gated. Accept its terms at https://huggingface.co/datasets/Idavidrein/gpqa, and export HF_TOKEN.
    answer: ground_truth
    scorer: pass_at_1
    extractor: abcd_extractor
    repeats: 5
    sampling: {max_tokens: 32768}
  - name: livecodebench
    predefined: livecodebench::gptoss
    samples: 1055
    link: https://huggingface.co/datasets/livecodebench/code_generation_lite
    scorer: code_bench_scorer
    extractor: python_code_extractor
    repeats: 3
    sampling: {max_tokens: 32768}
targets:
  - {datasets: [aime25, gpqa, livecodebench], min: 82.2987%}  # 99% of the reference score
