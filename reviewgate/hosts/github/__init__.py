"""GitHub. This file imports nothing, so that reading saved comments loads no client."""
