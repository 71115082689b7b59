"""The mahalanobis and mcd methods, which both measure distance by a covariance matrix."""
