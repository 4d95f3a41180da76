"""Each use case is a function here, which takes values, returns a result and prints nothing."""
