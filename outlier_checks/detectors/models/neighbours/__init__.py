"""The knn and lof methods, which both judge a row by its nearest rows."""
