"""The coding team: roles that plan, write, test and present a change in a working copy.

start.py       a request, as an assignment
team.py        two kinds of step: a role's turn, and an undo
committing.py  the step that commits an applied change
patches.py     a run's change, as a patch
git/           what those ask of git
roles/         the members of the team
context/       what a request says, and what a model is shown of the project
checks/        running the project's code: its tests, its linter and the team's shell
workspace/     the working copy, and applying its changes to the user's folder
"""
