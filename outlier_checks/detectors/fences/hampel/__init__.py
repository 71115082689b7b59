"""The Hampel filter: its windows, their medians and MADs, and a quick way to clear most rows."""
