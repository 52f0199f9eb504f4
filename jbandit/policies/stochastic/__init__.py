"""Policies for steady rewards, without privacy."""
