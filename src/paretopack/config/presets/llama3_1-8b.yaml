# Summaries of CNN/DailyMail. vLLM needs --trust-request-chat-template, since each request brings its template.
api: chat
tokenizer: meta-llama/Llama-3.1-8B-Instruct  # gated: accept the licence on Hugging Face, and export HF_TOKEN
sampling: {max_tokens: 128, temperature: 0.0, top_p: 1.0}
published_md5:
  # llama3-1-8b-instruct.md5, and the lists of its two calibrated copies
  tokenizer: [3ff6b653d22a2676f3a03bd7b5d7ff88, f97dc2d5d300c4703d55dede68005737]
performance:
  name: cnn_dailymail
  predefined: cnn_dailymail::llama3_8b
  samples: 13368
  link: https://huggingface.co/datasets/abisee/cnn_dailymail
accuracy:
  - name: cnn_dailymail
    predefined: cnn_dailymail::llama3_8b
    samples: 13368
    link: https://huggingface.co/datasets/abisee/cnn_dailymail
    answer: highlights
    scorer: rouge
# 99% of the reference scores, and the reference length in characters give or take 10%.
targets:
  - {datasets: [cnn_dailymail], metric: rouge1, min: 38.391408%}
  - {datasets: [cnn_dailymail], metric: rouge2, min: 15.748425%}
  - {datasets: [cnn_dailymail], metric: rougeL, min: 24.250743%}
  - {datasets: [cnn_dailymail], metric: rougeLsum, min: 35.43507%}
  - {datasets: [cnn_dailymail], metric: gen_len, min: 7350879.6, max: 8984408.4}
