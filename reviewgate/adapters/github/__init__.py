"""Pull request comments, as GitHub returns them."""
