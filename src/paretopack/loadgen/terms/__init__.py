"""What an endpoint allows and charges: rate limits, `Retry-After`, prices and a budget."""
