"""One device, and what each selector says of it. The real scheduler is held to the same table."""

DRIVER = "gpu.example.com"
OWN = f"device.attributes['{DRIVER}']"
ENTRY = {
    "name": "gpu-0",
    "attributes": {
        "type": {"string": "gpu"},
        "index": {"int": 2},
        "healthy": {"bool": True},
        "driverVersion": {"version": "580.1.0"},
        "resource.kubernetes.io/pcieRoot": {"string": "pci0000:00"},
    },
}
ANSWERS = {
    f"device.driver == '{DRIVER}'": True,
    f'device.driver != "{DRIVER}"': False,
    f"device.driver == '{DRIVER}' &&\n  {OWN}.type == 'gpu' // whole cards\n": True,
    f"{OWN}.type == 'mig' || {OWN}['index'] >= 2": True,
    f"{OWN}.type == 'gpu' || {OWN}.index == 0 && false": True,
    f"!{OWN}.healthy == true": False,
    f"!({OWN}.type in ['mig', 'vfio'])": True,
    f"'type' in {OWN} && !has({OWN}.profile)": True,
    f"{OWN}.type.upperAscii().startsWith('GP')": True,
    f"{OWN}.type == 'a && b'": False,
    "device.attributes['resource.kubernetes.io'].pcieRoot.endsWith(':00')": True,
    f"{OWN}.profile == '1g.10gb'": False,
    f"!({OWN}.profile == '1g.10gb')": False,
    f"{OWN}.profile == '1g.10gb' || true": True,
    "device.attributes['other.example.com'].type == 'gpu'": False,
    "device.driver == 'other' && device.capacity['a'].b.isInteger()": False,
}
