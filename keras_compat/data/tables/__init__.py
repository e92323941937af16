"""Tables, from CSV and Parquet files, data frames and .NET."""
