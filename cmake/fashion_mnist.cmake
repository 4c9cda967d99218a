# Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research; MIT licence): Debian's copy, or the publisher's.
# The checksums are those in the publisher's README.
set(files_and_checksums
    train-images-idx3-ubyte.gz 8d4fb7e6c68d591d4c3dfef9ec88bf0d
    train-labels-idx1-ubyte.gz 25c81989df183df01b3e8a0aad5dffbe
    t10k-images-idx3-ubyte.gz bef4ecab320f06d8554ea6380940ec79
    t10k-labels-idx1-ubyte.gz bb300cfdad3c16e7a12a480ee83cd310)

find_path(WEFT_FASHION_MNIST_DIR train-images-idx3-ubyte.gz PATHS /usr/share/datasets/fashion-mnist
          DOC "The folder with Fashion-MNIST's four files")
set(WEFT_FASHION_MNIST_URL http://fashion-mnist.s3-website.eu-central-1.amazonaws.com CACHE STRING
    "Where to download Fashion-MNIST from, if it is not installed. If empty, the examples are left out then")

set(fashion_mnist_directory ${WEFT_FASHION_MNIST_DIR})
if(NOT fashion_mnist_directory AND WEFT_FASHION_MNIST_URL)
  set(fashion_mnist_directory ${PROJECT_BINARY_DIR}/fashion-mnist)
  while(files_and_checksums)
    list(POP_FRONT files_and_checksums file checksum)
    if(NOT EXISTS ${fashion_mnist_directory}/${file})
      message(STATUS "weft: downloading ${WEFT_FASHION_MNIST_URL}/${file}")
    endif()
    file(DOWNLOAD ${WEFT_FASHION_MNIST_URL}/${file} ${fashion_mnist_directory}/${file} EXPECTED_HASH MD5=${checksum})
  endwhile()
endif()
