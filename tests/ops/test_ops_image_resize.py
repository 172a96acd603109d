from ops_properties import properties_of

TestProperties = properties_of("image_resize")
