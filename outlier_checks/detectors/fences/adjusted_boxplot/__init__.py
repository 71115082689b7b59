"""The adjusted boxplot, and the medcouple that measures its skew."""
