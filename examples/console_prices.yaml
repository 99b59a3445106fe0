# Made-up prices for the runs of console_demo.py. Those of models are for a million tokens.
models:
  large: {input: 3, output: 15}
  small: {input: 0.25, output: 1.25}
tools:
  carrier_status: {per_call: 0.002}
