# yaml-language-server: $schema=../../schemas/bindings.schema.json
#
# The three commands of the YOLOv8n-RF paper's television, on a Linux desktop. The paper names the
# gestures and no more, so the movements and the programs are our choice.
#
#   gesturedata live MODEL --bindings television --dry-run
#
# The model needs classes of these names; otherwise copy this file and put in your own.
# Debian and Ubuntu have the programs in wireplumber, xdotool and brightnessctl.
format: 1
bindings:
  # Hold the gesture, and raise or lower the hand: 5% for each quarter of a hand.
  - gesture: volume
    when: up
    step: 0.25
    run: [wpctl, set-volume, --limit, "1.0", "@DEFAULT_AUDIO_SINK@", 5%+]
  - gesture: volume
    when: down
    step: 0.25
    run: [wpctl, set-volume, "@DEFAULT_AUDIO_SINK@", 5%-]

  # The pointer goes 500 pixels for each hand's size. Let go to move the hand back, as with a mouse.
  # On Wayland: [ydotool, mousemove, -x, "{dx}", -y, "{dy}"]
  - gesture: pointer
    when: move
    scale: 500
    run: [xdotool, mousemove_relative, --, "{dx}", "{dy}"]

  # Right is brighter. The screen never goes quite dark.
  - gesture: brightness
    when: right
    step: 0.25
    run: [brightnessctl, --quiet, --class=backlight, set, 5%+]
  - gesture: brightness
    when: left
    step: 0.25
    run: [brightnessctl, --quiet, --class=backlight, --min-value=1, set, 5%-]
