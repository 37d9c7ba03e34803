from scad.corpus import Layout, read_rows


def texts(path, field=None, **layout):
    return [row.text for row in read_rows(path, Layout(field, **layout))]
