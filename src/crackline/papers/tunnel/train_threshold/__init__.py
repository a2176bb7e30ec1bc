"""Teaching the tunnel paper's DELM to predict thresholds. Nothing here needs torch."""
