"""The stereo paper: Binocular Video-Based Automatic Pixel-Level Crack Detection and Quantification Using Deep
Convolutional Neural Networks for Concrete Structures. docs/stereo-paper.md has its figures beside ours.

Section     What                                                 Where
2.1         each frame screened, then measured by itself         screen.py
2.2         EfficientNetV2 with channel and spatial attention    train_classifier/network.py
2.3         the U-Net                                            unet.py
2.4         one mean depth (Eq 4), and millimetres (Eq 7)        measures.py
2.5 to 2.7  length, two ways to a width, and angle (Eq 8)        measures.py
3.1         the classifier's training (Eq 9, Tables 2 and 3)     train_classifier/, studies/attention.py
3.3, 3.5    the whole chain against known cracks (Tables 5, 7)   studies/chain.py
3.4         the two ways to a width compared (Table 6)           studies/widths.py

It shares with the main path the calibration and the disparity (`crackline.scale.stereo`), and section 3.2's mIoU
(`crackline.evaluate`) and Otsu's threshold (`crackline.find.otsu`).
"""
