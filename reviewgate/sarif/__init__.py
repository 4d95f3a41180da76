"""Turn SARIF into members and back, and keep the lossless record."""
