"""What judging in CI needs beyond `check`, on any service."""
