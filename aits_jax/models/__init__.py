"""The irregular autoregressive models: mathematics only."""
