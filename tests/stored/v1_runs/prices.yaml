version: 1
models:
  m: {input: 2, output: 10}
