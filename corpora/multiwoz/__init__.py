"""MultiWOZ 2.0 to 2.2 (Budzianowski et al. 2018; Eric et al. 2020; Zang et al. 2020)."""
