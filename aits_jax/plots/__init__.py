"""Drawing. It takes curves and arrays and knows no result, so that any result can import it."""
