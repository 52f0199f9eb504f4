"""The vocabulary that every other part shares: records, random streams, the policy protocol."""
