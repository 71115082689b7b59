SELECT * FROM read_csv('../data/april.csv')
