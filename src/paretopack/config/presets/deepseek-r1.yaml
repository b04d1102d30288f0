# One file of token ids serves for performance and for accuracy.
api: completions
tokenizer: deepseek-ai/DeepSeek-R1
sampling: {max_tokens: 20000, temperature: 0.0, top_p: 1.0}
published_md5:
  tokenizer: [17553782e30ae6d87f5702afb7b8c0f0]  # deepseek-r1.md5
performance:
  name: deepseek_r1_eval
  source: &source https://github.com/mlcommons/endpoints/raw/ea3327530376fef63d706f4105612e17c2c80a8d/examples/07_DeepSeekR1_Example/data/deepseek_r1_eval.parquet
  sha256: &sha256 36facfae18f42587b7e4863e16a0e96446470761017d207791e609537d0f6f02
  link: *source
  tokens: input_tokens
  samples: 4388
  obtain: It is also in mlcommons/endpoints, after `git lfs pull`, under examples/07_DeepSeekR1_Example/data/.
accuracy:
  - name: deepseek_r1_accuracy
    source: *source
    sha256: *sha256
    link: *source
    tokens: input_tokens
    samples: 4388
    answer: ground_truth
    scorer: legacy_mlperf_deepseek_r1
targets:
  - {datasets: [deepseek_r1_accuracy], min: 80.544618%}  # 99% of the reference score
