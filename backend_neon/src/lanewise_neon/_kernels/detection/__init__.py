"""What follows a detector's backbone: choosing among scores and boxes, and sampling at coordinates."""
