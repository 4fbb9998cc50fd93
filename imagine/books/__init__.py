"""The Book record, its file formats, the ISBN look-up and the sample books."""
