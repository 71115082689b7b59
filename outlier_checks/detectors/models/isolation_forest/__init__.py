"""The isolation forest: growing its trees, and finding each row's paths."""
