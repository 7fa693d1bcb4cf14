# For `tdenoise ablate`: each model's variants, by their labels. See docs/evaluation.md.
#   options:   arguments of the model's constructor
#   withhold:  what the model is not given: history, albedo, normal, depth or motion
svgf: &stages
  no history: {options: {without: [history]}}
  no validity test: {options: {without: [validity]}}
  no history clamp: {options: {without: [history_clamp]}}
  no change test: {options: {without: [change_test]}}
  no firefly clamp: {options: {without: [firefly_clamp]}}
  no demodulation: {options: {without: [demodulation]}}
  no variance: {options: {without: [variance]}}
  no luminance stop: {options: {without: [luminance_stop]}}
  no normal stop: {options: {without: [normal_stop]}}
  no depth stop: {options: {without: [depth_stop]}}
  filter before accumulating: {options: {filter_first: true}}
learned:
  <<: *stages
  no albedo stop: {options: {without: [albedo_stop]}}
  no sharp history: {options: {without: [sharp_history]}}
atrous: {}
taa: {}
regression: {}
relax: {}
kpcn:
  no history: {withhold: [history]}
  no albedo: {withhold: [albedo]}
  no normal: {withhold: [normal]}
  no depth: {withhold: [depth]}
  no motion: {withhold: [motion]}
kpcn-fast: {}
autoencoder: {}
