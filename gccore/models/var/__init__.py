"""The linear vector autoregression: fitted as the paper's models are, and tested by an F test."""
