"""From a provider's settings, the role variables and its key to an `Endpoint`."""
