from tests.file_tests.keras2_files import keras2_files as keras2_files
