"""What annotators reach. The token in the link is their whole identity."""
