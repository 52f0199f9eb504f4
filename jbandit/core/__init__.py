"""The two protocols, of a policy and of an environment, and what passes between them."""
