# ship init found no source to build, so this publishes the image that the manifests run now.
# Replace it with your own build.
FROM __BASE__
