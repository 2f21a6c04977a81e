"""Network layers and their training, in JAX. Import these only where a network is needed."""
