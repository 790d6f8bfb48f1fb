"""What a kubelet makes of a rendered pod: each container's command, variables and mounts."""

import re
from dataclasses import dataclass
from pathlib import Path

POD_NAME = "visitscore-5d9f7-x2k8p"


@dataclass
class Container:
    command: list[str]
    env: dict[str, str]
    mounts: dict[str, Path]
    read_only: frozenset[str] = frozenset()


def write_object(folder, name, **files):
    """Secrets, ConfigMaps and claims are folders in `folder`, with a file for each key."""
    (folder / name).mkdir(exist_ok=True)
    for key, text in files.items():
        (folder / name / key).write_text(text)
    return folder / name


def on_loopback(command, port):
    rebound = {"--host": "127.0.0.1", "--port": port}
    options = [(part, part.partition("=")[0]) for part in command]
    return [f"{name}={rebound[name]}" if name in rebound else part for part, name in options]


def containers(pod, folder):
    """Those of the pod, in the order in which they start."""
    spec = pod["spec"]
    component = pod["metadata"]["labels"]["app.kubernetes.io/component"]
    volumes = {
        volume["name"]: _volume(volume, folder, component) for volume in spec.get("volumes", [])
    }
    listed = [*spec.get("initContainers", []), *spec["containers"]]
    return [_container(container, volumes, folder) for container in listed]


def _volume(volume, folder, component):
    match volume:
        case {"emptyDir": _}:
            return write_object(folder, f"{component}-{volume['name']}")
        case {"persistentVolumeClaim": {"claimName": name}}:
            return write_object(folder, name)
        case {"secret": {"secretName": name}} | {"configMap": {"name": name}}:
            return (folder / name).resolve(strict=True)
    raise NotImplementedError(volume)


def _container(spec, volumes, folder):
    secrets = [folder / source["secretRef"]["name"] for source in spec.get("envFrom", [])]
    env = {file.name: file.read_text() for secret in secrets for file in secret.iterdir()}
    env |= {variable["name"]: _value(variable, folder) for variable in spec["env"]}
    command = [*spec["command"], *spec.get("args", [])]
    mounts = spec.get("volumeMounts", [])
    return Container(
        [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], part) for part in command],
        env,
        {mount["mountPath"]: volumes[mount["name"]] for mount in mounts},
        frozenset(mount["mountPath"] for mount in mounts if mount.get("readOnly")),
    )


def _value(variable, folder):
    match variable:
        case {"value": value}:
            return value
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return (folder / name / key).read_text()
        case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
            return POD_NAME
    raise NotImplementedError(variable)
