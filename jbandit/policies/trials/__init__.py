"""The Bayesian adaptive trial, and the chances that it rests on."""
