//! The test of the cache that generates its programs. The shell tests beside it cover the rest.

mod edit_series;
