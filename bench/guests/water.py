"""Usage: water.py STEPS. Simulates a 3 nm box of water (2,685 atoms) with PME on OpenMM's OpenCL platform."""
# mypy: disable-error-code="import"

import json
import sys

import openmm
from openmm import app, unit

TIME_STEP = 0.002  # ps


def main() -> None:
    field = app.ForceField("tip3p.xml")
    box = app.PDBFile(f"{app.__path__[0]}/data/tip3p.pdb")
    system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9)
    integrator = openmm.VerletIntegrator(TIME_STEP)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
    context.setPositions(box.positions)
    context.setVelocitiesToTemperature(300, 1)
    integrator.step(int(sys.argv[1]))
    state = context.getState(getEnergy=True)
    # Trajectories drift apart with the order of sums, but the total energy is conserved.
    energy = state.getPotentialEnergy() + state.getKineticEnergy()
    print(json.dumps([energy.value_in_unit(unit.kilojoule_per_mole)]))


if __name__ == "__main__":
    main()
