"""Training `quick`: a pretrained classifier that judges the hand detector's proposals."""
