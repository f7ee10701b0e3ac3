"""What runs on each core of a Ray cluster. It knows networks, and nothing of robots or people."""

from heeler.networks.runtime import Network, OnnxNetwork
from heeler_server.inference import messages


class NetworkReplica:
    """Gets each model from the first server that needs it here, so a node needs no weights of its own."""

    def __init__(self) -> None:
        self._networks: dict[bytes, Network] = {}

    async def __call__(self, digest: bytes, inputs: bytes, model: bytes | None = None) -> bytes | None:
        """The packed outputs, or `None` to ask for the model. It blocks, which keeps it to one core."""
        if digest not in self._networks:
            if model is None:
                return None
            self._networks[digest] = OnnxNetwork(model)
        return messages.pack(self._networks[digest].run(*messages.unpack(inputs)))
