"""What the chat page's tests and its benchmark share."""
