"""The five term measures of Benz et al. (2009): four in `context`, and `folkrank`."""
